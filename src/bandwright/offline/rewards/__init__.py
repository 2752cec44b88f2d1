"""The reward model: a library of batch models of each action's reward, and their ensemble."""
