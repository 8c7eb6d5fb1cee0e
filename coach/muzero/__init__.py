"""What MuZero brings to the loop: a replay of episodes, Reanalyse, and an unrolled loss."""
