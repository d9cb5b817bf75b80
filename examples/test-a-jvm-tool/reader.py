"""javatools, in the shape of the side `javap`."""

from javatools import unpack_class


def members(data):
    parsed = unpack_class(data)
    return {(each.get_name(), each.get_descriptor(), each.access_flags) for each in (*parsed.fields, *parsed.methods)}
