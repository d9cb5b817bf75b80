"""Subjects for the JVM tests that go through the command line."""

from io import BytesIO


def jawa_members(data):
    from jawa.cf import ClassFile

    parsed = ClassFile(BytesIO(data))
    return {(m.name.value, m.descriptor.value, m.access_flags.value) for m in (*parsed.fields, *parsed.methods)}


def jawa_constants(data):
    from jawa.cf import ClassFile

    parsed, constants = ClassFile(BytesIO(data)), {}
    for field in parsed.fields:
        # `field.value` raises on every constant of a class that was read from a file.
        for name, content in field.attributes._table:
            if parsed.constants[name].value == "ConstantValue":
                constant = parsed.constants[int.from_bytes(content)]
                value = constant.string.value if hasattr(constant, "string") else constant.value
                constants[f"{field.name.value}:{field.descriptor.value}"] = value
    return constants


def one_member_too_many(data):
    from oracle.fixtures.class_reader import members

    return members(data) | {("extra", "I", 0)}
