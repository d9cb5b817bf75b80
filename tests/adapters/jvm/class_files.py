"""Class files that are legal by chapter 4 of the JVM specification and that no compiler would write."""

import struct
from random import Random

# Mostly javap's own words and punctuation.
PIECES = (
    "a", "b", "é", "𐐀", "\ud801", " ", "  ", ", ", ",", "\n", "\r", "\t", "\0", "\x85", "\u2028", "\xa0", "\\", "\\n",
    "\\u0020", '"', "'", "(", ")", "<", ">", "]", "=", ":", "#0:a:", "@", "{}", "$", "1", "void ", "final", "default ",
    " throws ", " implements ", " of class ", "=class ", "<no name>", ": length = 0x0", "\nError: no", "\n}\n",
    "\nSourceFile: \"a\"", "\n    descriptor: I", "x" * 31,
)  # fmt: skip
NUMBERS = {"int": (3, ">i"), "float": (4, ">f"), "long": (5, ">q"), "double": (6, ">d")}


def u2(*numbers):
    return struct.pack(f">{len(numbers)}H", *numbers)


def table(rows):
    rows = list(rows)
    return u2(len(rows)) + b"".join(rows)


class Writer:
    """Each method that names a constant gives its index, as two bytes."""

    def __init__(self):
        self.indexes, self.count = {}, 1

    def constant(self, tag, content):
        entry = bytes([tag]) + content
        if entry not in self.indexes:
            self.indexes[entry] = u2(self.count)
            self.count += 2 if tag in (5, 6) else 1
        return self.indexes[entry]

    def text(self, text):
        units = "".join(map(chr, memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("H")))
        raw = units.encode("utf-8", "surrogatepass").replace(b"\0", b"\xc0\x80")
        return self.constant(1, u2(len(raw)) + raw)

    def type(self, name):
        return self.constant(7, self.text(name))

    def pair(self, name, descriptor):
        return self.constant(12, self.text(name) + self.text(descriptor))

    def value(self, kind, value):
        if kind in NUMBERS:
            return self.constant(NUMBERS[kind][0], struct.pack(NUMBERS[kind][1], value))
        return self.constant({"class": 7, "String": 8, "MethodType": 16}[kind], self.text(value))

    def attribute(self, name, content):
        return self.text(name) + len(content).to_bytes(4) + content

    def member(self, name, descriptor, *attributes, flags=1):
        return u2(flags) + self.text(name) + self.text(descriptor) + table(attributes)

    def code(self, instructions, *attributes, handlers=()):
        content = u2(9, 9) + len(instructions).to_bytes(4) + instructions + table(handlers) + table(attributes)
        return self.attribute("Code", content)

    def bootstraps(self, *argument_lists):
        method = self.constant(15, b"\6" + self.constant(10, self.type("B") + self.pair("make", "()V")))
        return self.attribute("BootstrapMethods", table(method + table(each) for each in argument_lists))

    def call_site(self):
        return b"\xba" + self.constant(18, u2(0) + self.pair("site", "()V")) + u2(0)

    def file(self, *attributes, name="A", parent="B", interfaces=(), fields=(), methods=(), flags=0x21, major=61):
        rest = u2(flags) + self.type(name) + (self.type(parent) if parent else u2(0))
        rest += table(map(self.type, interfaces)) + table(fields) + table(methods) + table(attributes)
        return b"\xca\xfe\xba\xbe" + u2(0, major, self.count) + b"".join(self.indexes) + rest


def escaped(text):
    named = dict(zip("\b\t\n\f\r\"'\\", "btnfr\"'\\", strict=True))
    return "".join(
        f"\\{named[c]}" if c in named else f"\\u{ord(c):04x}" if c < " " or "\x7f" <= c <= "\x9f" else c for c in text
    )


class Hostile(Writer):
    """A random class: `content` is its file, and `truth` is what each view must say of it."""

    def __init__(self, seed):
        super().__init__()
        self.random = Random(seed)
        # Few pieces a class, so that its names begin and end like each other.
        self.pieces = self.random.sample(PIECES, 4)
        by_owner = "signatures exceptions constants annotations annotation-defaults parameters code inner-classes"
        self.truth = {view: {} for view in by_owner.split()} | {"members": set()}
        self.arguments = self.some(self.loadable)
        name, parent, interfaces = self.class_name(), self.class_name(), self.some(self.class_name)
        self.truth["header"] = dict(name=name, flags=0x21, super=parent, interfaces=interfaces, version=[61, 0])  # noqa: C408
        fields = [self.field(name) for name in self.some(self.name)]
        methods = [self.method(name) for name in self.some(lambda: self.name(without="<>"))]
        self.content = self.file(
            *self.class_attributes(), name=name, parent=parent, interfaces=interfaces, fields=fields, methods=methods
        )

    def some(self, make):
        return list(dict.fromkeys(make() for _ in range(self.random.randrange(4))))

    def name(self, without=""):
        text = "".join(self.random.choices(self.pieces, k=self.random.randint(1, 3)))
        return "".join(c for c in text if c not in without) or "a"

    def string(self):
        return self.random.choice(["", ".;[/", self.name(), self.name()])

    def class_name(self, without=""):
        return self.random.choice(["", "p/"]) + self.name(without)

    def descriptor(self):
        """javap itself refuses the characters that would end a part of a signature."""
        return f"L{self.class_name('<>:)')};"

    def loadable(self):
        kind = self.random.choice([*NUMBERS, "String", "String"])
        numbers = [0, 1, -(2**31)] if kind in ("int", "long") else [0.5, -0.0, 1.0, 2.0**100, float("inf")]
        return kind, self.string() if kind == "String" else self.random.choice(numbers)

    def attributes(self, key, signature, *own):
        """Those of one owner, in any order, with some that any owner may have."""
        found = [*own, *(self.attribute(name, b"\0" * self.random.randrange(20)) for name in self.some(self.string))]
        if self.random.random() < 0.5:
            self.truth["signatures"][key] = signature
            found.append(self.attribute("Signature", self.text(signature)))
        if made := [self.annotation(0) for _ in range(self.random.randrange(3))]:
            self.truth["annotations"][key] = [truth | {"visible": True} for _, truth in made]
            found.append(self.attribute("RuntimeVisibleAnnotations", table(content for content, _ in made)))
        return self.random.sample(found, len(found))

    def annotation(self, depth):
        descriptor = self.descriptor()
        elements = {name: self.element(depth + 1) for name in self.some(self.name)}
        content = self.text(descriptor) + table(self.text(name) + each for name, (each, _) in elements.items())
        return content, {"type": descriptor[1:-1], "values": {name: truth for name, (_, truth) in elements.items()}}

    def element(self, depth):
        match self.random.choice("nnCZec@[" if depth < 3 else "n"):
            case "C":
                letter = self.random.choice("a'\n\r ,]\\\0\ud801")
                return b"C" + self.value("int", ord(letter)), letter
            case "Z":
                return b"Z" + self.value("int", 1), True
            case "e":
                descriptor, name = self.descriptor(), self.name()
                return b"e" + self.text(descriptor) + self.text(name), {"enum": descriptor[1:-1], "name": name}
            case "c":
                descriptor = self.descriptor()
                return b"c" + self.text(descriptor), {"class": descriptor}
            case "@":
                content, truth = self.annotation(depth)
                return b"@" + content, truth
            case "[":
                items = [self.element(depth + 1) for _ in range(self.random.randrange(3))]
                return b"[" + table(content for content, _ in items), [truth for _, truth in items]
        kind, value = self.loadable()
        if kind == "String":
            return b"s" + self.text(value), value
        return {"int": b"I", "long": b"J", "float": b"F", "double": b"D"}[kind] + self.value(kind, value), value

    def field(self, name):
        kind, value = self.loadable()
        descriptor = {"int": "I", "long": "J", "float": "F", "double": "D"}.get(kind, "Ljava/lang/String;")
        key, flags = f"{name}:{descriptor}", self.random.choice([0x8, 0x19, 0x100A])
        self.truth["members"].add((name, descriptor, flags))
        self.truth["constants"][key] = value
        constant = self.attribute("ConstantValue", self.value(kind, value))
        return self.member(name, descriptor, *self.attributes(key, self.descriptor(), constant), flags=flags)

    def method(self, name):
        parameters = {name: self.random.choice([0, 0x10, 0x9010]) for name in self.some(self.name)}
        descriptor = f"({''.join(self.descriptor() for _ in parameters)}){self.random.choice(['V', self.descriptor()])}"
        key, flags = f"{name}:{descriptor}", self.random.choice([0, 0x9, 0x10C1])
        self.truth["members"].add((name, descriptor, flags))
        words = {0: [], 0x10: ["final"], 0x9010: ["final", "mandated", "synthetic"]}
        self.truth["parameters"][key] = [{"name": name, "modifiers": words[bits]} for name, bits in parameters.items()]
        rows = b"".join(self.text(name) + u2(bits) for name, bits in parameters.items())
        default, self.truth["annotation-defaults"][key] = self.element(0)
        if thrown := self.some(self.class_name):
            self.truth["exceptions"][key] = thrown
        own = (
            self.attribute("MethodParameters", bytes([len(parameters)]) + rows),
            self.attribute("Exceptions", table(map(self.type, thrown))),
            self.attribute("AnnotationDefault", default),
            self.body(key),
        )
        return self.member(name, descriptor, *self.attributes(key, f"(){self.descriptor()}", *own), flags=flags)

    def body(self, key):
        text, caught = self.string(), self.some(self.class_name)
        arguments = ", ".join(
            f'"{escaped(value)}"' if kind == "String" else f"{kind} {value!r}" + "l" * (kind == "long")
            for kind, value in self.arguments
        )
        self.truth["code"][key] = {
            "stack": 9,
            "locals": 9,
            "instructions": [
                f'ldc String "{escaped(text)}"',
                f"invokedynamic InvokeDynamic site:()V by REF_invokeStatic B.make:()V [{arguments}]",
                "lookupswitch -1: @0, 7: @3, default: @1",
                "iinc_w 1, 300",
                "return",
            ],
            "handlers": [[0, 5, 4, name] for name in caught],
        }
        switch = b"\xab\0\0\0" + struct.pack(">6i", -5, 2, -1, -8, 7, 28)
        instructions = b"\x13" + self.value("String", text) + self.call_site() + switch + b"\xc4\x84" + u2(1, 300)
        unknown = [self.attribute(name, b"\1") for name in self.some(self.string)]
        return self.code(instructions + b"\xb1", *unknown, handlers=[u2(0, 43, 42) + self.type(c) for c in caught])

    def class_attributes(self):
        truth, inner, components = self.truth, [], []
        for name in self.some(self.class_name):
            simple, outer = self.random.choice([(None, None), (self.name(), None), (self.name(), self.class_name())])
            truth["inner-classes"][name] = {"name": simple, "outer": outer, "modifiers": ["static"]}
            links = (self.type(outer) if outer else u2(0)) + (self.text(simple) if simple else u2(0))
            inner.append(self.type(name) + links + u2(8))
        truth["record-components"] = []
        for name in self.some(self.name):
            descriptor, key = self.descriptor(), f"component/{name}"
            components.append(self.text(name) + self.text(descriptor) + table(self.attributes(key, self.descriptor())))
            signature = truth["signatures"].pop(key, None)
            truth["record-components"].append({"name": name, "descriptor": descriptor, "signature": signature})
        truth["source-file"], truth["permitted-subclasses"] = self.string(), self.some(self.class_name)
        nested, enclosing, method = self.some(self.class_name), self.class_name(), self.name(without="<>")
        truth["nesting"] = {"host": None, "members": nested, "enclosing": [enclosing, f"{method}:()V"]}
        return self.attributes(
            "class",
            self.descriptor() + self.descriptor(),
            self.attribute("InnerClasses", table(inner)),
            self.attribute("Record", table(components)),
            self.attribute("SourceFile", self.text(truth["source-file"])),
            self.attribute("SourceID", self.text(self.string())),
            self.attribute("SourceDebugExtension", self.string().encode(errors="replace")),
            self.attribute("PermittedSubclasses", table(map(self.type, truth["permitted-subclasses"]))),
            self.attribute("NestMembers", table(map(self.type, nested))),
            self.attribute("EnclosingMethod", self.type(enclosing) + self.pair(method, "()V")),
            self.bootstraps([self.value(*argument) for argument in self.arguments]),
        )
