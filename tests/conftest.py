"""Fixtures that several test folders share. Those that are fitted must not be changed by a test."""

import pytest


@pytest.fixture(scope="session")
def toy_model():
    """The toy method, fitted on DataFrames a, b and c. It labels group g as cluster g."""
    import toy

    return toy.Toy().fit(toy.frames(toy.blobs()))
