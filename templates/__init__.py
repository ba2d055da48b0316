"""The HTML report's templates, styles and script."""
