"""From raw match dumps to the lake: readers, features, labels and the Spark jobs."""
