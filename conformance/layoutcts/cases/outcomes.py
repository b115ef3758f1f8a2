"""How a case can end, and the rules that it can break."""

from enum import StrEnum


class Outcome(StrEnum):
    """Each value is the letter that stands for the outcome in a results folder."""

    PASSED = "p"
    PASSED_IDLE = "i"  # a right refusal or an empty tensor: no computed value was judged
    FAILED = "f"
    CRASHED = "c"
    TIMED_OUT = "t"
    UNSUPPORTED = "u"
    WAIVED = "w"
    NOT_RUN = "n"

    @property
    def total(self) -> str:
        """The heading that it counts under."""
        return "passed" if self is Outcome.PASSED_IDLE else self.name.lower()


TOTALS = tuple(dict.fromkeys(outcome.total for outcome in Outcome))
PASSING = Outcome.PASSED + Outcome.PASSED_IDLE
FAILING = Outcome.FAILED + Outcome.CRASHED + Outcome.TIMED_OUT


class Rule(StrEnum):
    """The numbered rules of docs/specification.md."""

    DATA = "R1"
    PADDING = "R2"
    GAP = "R3"
    GUARD = "R4"
    INPUT = "R5"
    INVALID_REFUSED = "R6"
    VALID_NOT_INVALID = "R7"
    EXECUTES = "R8"
    RESOLVES = "R9"
    NO_CRASH = "R10"
    FINISHES = "R11"
    CLAIM = "R12"


RULE_TEXTS: dict[str, str] = {
    Rule.DATA: "every output element has the right value",
    Rule.PADDING: "the block padding of an output is zero",
    Rule.GAP: "gaps and explicit padding stay untouched",
    Rule.GUARD: "memory around a buffer stays untouched",
    Rule.INPUT: "inputs stay unchanged",
    Rule.INVALID_REFUSED: "an invalid problem is refused",
    Rule.VALID_NOT_INVALID: "a valid problem is accepted or called unimplemented",
    Rule.EXECUTES: "a primitive that was created executes",
    Rule.RESOLVES: "`any` resolves to a layout that holds the tensor",
    Rule.NO_CRASH: "the backend does not crash",
    Rule.FINISHES: "a case ends within the time-out",
    Rule.CLAIM: "what the backend claims is supported",
}

# When several regions are wrong, a failure cites the first of these.
RULE_OF_REGION = {"guard": Rule.GUARD, "data": Rule.DATA, "padding": Rule.PADDING, "gap": Rule.GAP, "input": Rule.INPUT}

# Departures from strict numerics that a backend may declare, in the order of the C ABI's bits.
ALLOWANCES = {
    "s32_saturates_low": "s32 saturates anywhere from 2147483520 up",
    "s32_via_f32": "integers beyond 2^24 may be rounded through f32",
    "double_rounding": "a conversion may round through f32, and to f8 or f4 also through f16 or bf16",
    "bf16_flush": "a subnormal bf16 result may be zero",
    "zero_sign": "a zero may have either sign",
    "e3m0_ties": "a tie in f4_e3m0 may go either way",
    "e8m0_truncates": "e8m0 may round either way, and give anything for zero and negatives",
    "reciprocal_scale": "a dst scale may be applied as a product with its reciprocal",
    "int8_pair_saturation": "two neighbouring int8 products may be added with s16 saturation",
    "masked_row_nan": "softmax may give NaN for a fully masked row",
    "e4m3_saturates": "f8_e4m3 may saturate at 448 where it would overflow to NaN",
    "integer_truncates": "a conversion to an integer type may round toward zero",
    "unsigned_wraps": "a negative whole number may wrap modulo 2^N in an unsigned type of N bits",
    "integer_overflow": "any other value beyond the range of an integer type may give any result",
}
