"""Makes the files that a side writes part of its answer. Standard library of Python 3.9 only.

The workers of a run share one lock, and hold it together for each batch. An audit hook stops a case just before its
first write, until its worker holds the lock alone. What stood at each path is then noted, the changes are added to the
answer, and they are undone before the lock is let go. A case that turns out to have written while others ran is run
again alone. A file that the side keeps open cannot be undone, nor can overwritten files past --max-output in one case.

Names are relative to the side's own folder, so that two revisions match, and where two commands name different outputs,
each is called <output>. The home and temporary folders are not searched, nor any that lies above the project.
"""
