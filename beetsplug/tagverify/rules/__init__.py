"""From tags to verdicts: the paper's method and the weighted one."""
