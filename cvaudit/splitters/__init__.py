"""The splitters that scikit-learn lacks."""
