"""Two API differs for the v1 and v2 fixtures: one on our class reader, one on javap. Each takes a class's name."""

from zipfile import ZipFile

from oracle import Adapter
from oracle.adapters.javap import Javap
from oracle.fixtures import class_reader
from oracle.fixtures.jvm import jars


class OnReader(Adapter):
    members = staticmethod(class_reader.members)

    def setup(self):
        self.versions = [ZipFile(jars(part).binary) for part in ("v1", "v2")]

    def run(self, name):
        path = name.replace(".", "/") + ".class"
        old, new = (self.members(jar.read(path)) if path in jar.namelist() else None for jar in self.versions)
        if old is None or new is None:
            return [("type-added" if old is None else "type-removed", name)]
        old, new = ({member[:2]: member[2] for member in members} for members in (old, new))
        return sorted(
            ("member-added" if key not in old else "member-removed" if key not in new else "flags-changed", *key)
            for key in old | new
            if old.get(key) != new.get(key)
        )


class OnJavap(OnReader):
    max_workers = 1
    members = staticmethod(Javap().run)


def kinds(changes):
    return [change[0] for change in changes] or "unchanged"
