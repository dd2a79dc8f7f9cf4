"""Collections of shapes: Gram matrices, PCA, classifiers, dictionaries and search."""
