"""Ray: starting or joining a cluster, submitting a job, and the workers."""
