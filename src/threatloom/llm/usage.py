"""What became of the questions of one run."""

from msgspec import Struct

from threatloom.ontology.wording import counted


class Usage(Struct):
    calls: int = 0
    """Requests sent, retries included."""
    answered: int = 0
    cached: int = 0
    rejected: int = 0
    failed: int = 0
    capped: int = 0
    withheld: int = 0
    """Restricted texts that were kept from a remote endpoint."""
    last_rejection: str = ""
    last_failure: str = ""
    cache_fault: str = ""

    def summary(self) -> str:
        return f"LLM: {counted(self.calls, 'call')}, {self.cached:,} cached, {self.rejected:,} rejected."

    def warnings(self) -> list[str]:
        """A line for each way in which the run got less than it asked for."""
        lines = [
            (self.rejected, f"Rejected {counted(self.rejected, 'LLM answer')}; the last {self.last_rejection}."),
            (self.failed, f"The LLM left {counted(self.failed, 'question')} unanswered: {self.last_failure}."),
            (
                self.capped,
                f"The cap on LLM calls left {counted(self.capped, 'question')} unanswered; "
                "run again to go on, or raise THREATLOOM_LLM_MAX_CALLS.",
            ),
            (self.withheld, f"Kept {counted(self.withheld, 'restricted text')} from the LLM, which is not local."),
            (self.cache_fault, f"LLM answers are not being cached: {self.cache_fault}."),
        ]
        return [line for happened, line in lines if happened]
