"""One adapter for each family of libraries. Each hooks their calls, and tells the recorder of the user's own.

None may import a library, since the script must not notice.
"""
