"""Meta-evaluation: how well metrics, or columns of scores, agree with human judgements."""
