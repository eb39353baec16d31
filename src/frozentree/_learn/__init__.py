"""The learners: recipes, options, textbook steps, pruning and cross-validation."""
