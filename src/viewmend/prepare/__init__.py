"""The front end: recognise each view's kind, scale it and reduce it."""
