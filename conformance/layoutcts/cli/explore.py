"""layoutcts explore"""

import argparse
import secrets
import sys
from functools import partial

from layoutcts.cli.qualify import options as shared
from layoutcts.report.terminal import printable
from layoutcts.report.totals import totals_text
from layoutcts.results.summary import Tally, conclude


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_backend_options(add)
    add("--seconds", type=shared.seconds, default=60.0, help="how long to explore (default: 60)")
    add("--seed", type=shared.positive, metavar="N", help="repeats an earlier exploration (default: a new one)")
    add(
        "--op",
        action="append",
        default=[],
        help="only this operation (default: all that the backend offers, but graph)",
    )
    add("--claim", action="append", metavar="FILE", help="stay inside its scope, where unsupported is a failure")
    shared.add_waivers_option(add)


def main(options: argparse.Namespace) -> int:
    """Just the ids go to standard output, so that `run --from` takes them."""
    from layoutcts.runner.workers import Worker
    from layoutcts.triage.explore import explore

    policy, tally = shared.policy_from(options), Tally()
    scope = shared.scoped_claim_from(options, "exploring a claim").as_scope if options.claim else None
    seed = options.seed or 1 + secrets.randbelow(10**9 - 1)
    with Worker(shared.settings_from(options)) as worker:
        waived = partial(policy.applied, backend=worker.capabilities._asdict())
        print(f"Exploring for {options.seconds:g} s with --seed {seed}", file=sys.stderr)
        for failure, near in explore(worker, shared.items_of(options.op), options.seconds, seed, waived, tally, scope):
            hint = f" (a simpler case has waiver {near})" if near else ""
            text = f"# {failure['rule']}, kernel {failure['kernel']}: {failure['message']}{hint}"
            print(printable(text), file=sys.stderr)
            print(failure["id"], flush=True)
    print(f"Cases: {totals_text(tally.totals)}", file=sys.stderr)
    return conclude(tally, whole=False, interrupted=False, expired_waivers=False)[1]
