"""The back end for tensors that are not on the CPU: sums over blocks of near pairs, where the tensors lie."""
