"""One module or package per framework, each of the form that `hosted.Hosted` describes.

Its name, with '-' for '_', is the backend's name. It imports its framework at the top, so that a
missing one shows when the worker starts. Each operator is a function marked with `implements`.
Modules whose names start with '_' hold what the adapters share.
"""
