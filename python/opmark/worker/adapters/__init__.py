"""One module or package a framework, each of the form that `hosted.Hosted` describes.

Its name, with '-' for '_', is the backend's. It imports its framework at the top, so that a
missing one shows when the worker starts.
"""
