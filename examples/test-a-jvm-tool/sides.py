from oracle.adapters.command import Command


class Members(Command):
    def __init__(self):
        super().__init__("java -cp tool Members jars/fixtures-java.jar")

    def normalize(self, stdout):
        rows = (line.split("\t") for line in stdout.decode().splitlines())
        return {(name, descriptor, int(flags)) for name, descriptor, flags in rows}
