"""An interpreter that has done a command's imports, and runs the command in a fork of itself for each request.

Its arguments are the descriptor of its socket and the command's module. The fork goes on as `python -m MODULE` does, to
the interpreter's own exit.
"""

import gc
import marshal
import os
import runpy
import socket
import sys
from importlib import import_module

# What nearly every run of the command imports. pytest must import its plugins itself, to rewrite their assertions.
IMPORTS = {
    "oracle": ["oracle.cli.compare", "oracle.cli.earlier", "oracle.inputs.case_files", "oracle.report.progress"],
    "pytest": ["pytest", "unittest", "pdb", "oracle.api"],
}
FOR_A_FINDING = ["oracle.engine.triaging", "oracle.engine.reproduction", "oracle.triage.known_entry"]
LONGEST_REQUEST = 1 << 17


def serve(channel):
    """Answers each request with the fork's id, and then its exit status. Returns the request in the fork."""
    while True:
        request, streams, _, _ = socket.recv_fds(channel, LONGEST_REQUEST, 3)
        if not request:
            os._exit(0)
        pid = os.fork()
        for number, stream in enumerate(streams):
            if not pid:
                os.dup2(stream, number)
            os.close(stream)
        if not pid:
            return marshal.loads(request)
        channel.send(b"%d" % pid)
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def main(descriptor, module):
    del sys.path[0]
    for name in [*IMPORTS[module], *FOR_A_FINDING]:
        import_module(name)
    import_module("oracle.triage.explain")._deep_diff()
    templates = import_module("oracle.report.html")._environment()
    for name in templates.list_templates(["j2"]):
        templates.get_template(name)
    sys.modules["oracle"].__doc__ += "\nPYTEST_DONT_REWRITE"  # or pytest may warn that it came too late for that
    gc.freeze()  # or a collection in a fork would copy every page
    with socket.socket(fileno=int(descriptor)) as channel:
        arguments, folder, variables = serve(channel)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = arguments
    sys.orig_argv[1:] = ["-m", module, *arguments]
    runpy._run_module_as_main(module)


if __name__ == "__main__":
    main(*sys.argv[1:])
