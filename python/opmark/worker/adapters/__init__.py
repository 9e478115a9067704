"""One module a framework, each of the form that `hosted.Hosted` describes.

A module's name, with '-' for '_', is the backend's. It imports its framework at the top, so that a
missing one shows when the worker starts.
"""
