"""The rules that judge real rows and folds."""
