"""svmlight and Vowpal Wabbit text, parsed by compiled kernels."""
