"""What /metrics reports."""

from prometheus_client import Counter, Gauge, Histogram

FRAMES = Counter("covertlink_frames", "Cover frames sent.", ["scheme"])
JOBS = Counter("covertlink_jobs", "Jobs that have ended.", ["kind", "status"])
RETRIES = Counter("covertlink_retries", "Jobs begun again because a service was lost.")
DROPPED = Counter("covertlink_dropped_chunks", "Live chunks dropped, by whom.", ["stage"])
QUEUE = Gauge("covertlink_queue_depth", "Jobs that are queued or running.", ["kind"])
SESSIONS = Gauge("covertlink_sessions", "Live sessions that are running.")
JOB_SECONDS = Histogram(
    "covertlink_job_seconds", "A job's running time.", ["kind"], buckets=(1, 3, 10, 60, 600, 3600)
)
_STAGES = Histogram("covertlink_stage_seconds", "Each service's time on a chunk.", ["stage"])


def worked(**seconds: float) -> None:
    for stage, taken in seconds.items():
        _STAGES.labels(stage).observe(taken)
