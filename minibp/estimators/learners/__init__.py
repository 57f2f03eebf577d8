"""The model families of the ensemble. Each learner trains ordinary networks, its members."""
