"""What `import kingmaker` and the commands share: inputs, models, results and output files."""
