import numpy as np
import pytest
from scipy.sparse import csr_array

from judger.embedded.arrays import softmax
from judger.embedded.features import Bag, Features
from judger.embedded.network import Inputs, Network
from judger.embedded.optimizer import Example, Hyperparameters, gradients, initial


@pytest.mark.parametrize("hyper", [{"heads": (3, 2)}, {"heads": (), "choices": 2, "depth": 0}])
def test_a_batch_s_gradients_are_those_of_each_trace_as_the_judge_reads_it(hyper):
    hyper = Hyperparameters(**hyper, width=6, dropout=0, input_dropout=0, word_dropout=0)
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.5, v.shape) for name, v in initial(hyper, 4, 3, random).items()}
    batch = [
        Example(
            Inputs(random.normal(0, 1, (size, 4)), csr_array(random.random((size, 3)))),
            random.random((size, sum(hyper.heads) or 1)),
        )
        for size in (4, 2, 6)
    ]

    def loss():
        stacked = {name: np.expand_dims(v, int(name == "words")) for name, v in weights.items()}
        network, total = Network(np.zeros(4), np.ones(4), np.arange(3), stacked), 0
        for (dense, bag), targets in batch:
            cells = bag.tocoo()
            scores = network.scores(Features(dense, Bag(cells.row, cells.col, cells.data)))[0]
            for head in (np.s_[:, :3], np.s_[:, 3:]) if hyper.heads else (np.s_[:],):
                shape = (-1, hyper.choices or scores[head].shape[1])
                total -= (targets[head].reshape(shape) * np.log(softmax(scores[head].reshape(shape)))).sum()
        return total

    grads, start = gradients(weights, batch, hyper, random), loss()
    for name, values in weights.items():
        step = random.normal(0, 1e-7, values.shape)
        values += step
        assert loss() - start == pytest.approx((grads[name] * step).sum(), rel=1e-3, abs=1e-11), name
        values -= step
