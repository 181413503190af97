"""Policy samples: labels, observations and down-sampling."""
