"""--step-log: each matching line of the job's output, or of its log file, is a step."""
