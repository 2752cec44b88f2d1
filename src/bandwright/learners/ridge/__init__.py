"""The workings of BayesianRidge and BayesianLogistic."""
