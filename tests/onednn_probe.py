"""Runs in a worker, where oneDNN is loaded before NumPy."""


def describe(session, tensors):
    descriptors = session.backend.descriptors
    found = []
    for tensor in tensors:
        handle, size = descriptors.of(tensor)
        found.append((descriptors.geometry(handle), descriptors.padded_dims(handle), size))
    return found


def tag_names(session):
    return set(session.backend.descriptors.tags)
