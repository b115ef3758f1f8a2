"""--in-process: no worker, so that gdb or a sanitizer sees the backend. A crash ends the run."""

from layoutcts import backends
from layoutcts.plan.families import Family
from layoutcts.results.records import Record
from layoutcts.runner.settings import Settings


class InProcess:
    def __init__(self, settings: Settings) -> None:
        opener = backends.load(settings.backend)  # before NumPy, which the runner imports
        from layoutcts.runner.serving import open_session

        self.session = open_session(opener, settings)
        self.capabilities = self.session.capabilities

    def run(self, family: Family) -> Record:
        from layoutcts.runner.logbook import Logbook
        from layoutcts.runner.serving import run_cases

        book, cases = Logbook(), family.cases()
        book.begin(family)
        run_cases(self.session, book, cases, replaceable=False)
        return book.record(family, cases)
