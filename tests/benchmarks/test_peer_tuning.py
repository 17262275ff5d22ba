from benchmarks.accuracy import BEST_ONLY, Cut, mean_f1, tune
from benchmarks.corpora import Split
from benchmarks.peers import LinearSvm
from support.made_up import made_up_questions


def test_a_cut_keeps_the_best_tag_and_those_near_it():
    ranking = (["a", "b", "c"], [0.4, 0.3, 0.1])
    assert [Cut(*cut).chosen(ranking) for cut in [(0.9, 0), (0.1, 0), (0.1, 0.5)]] == [
        ["a"],
        ["a", "b", "c"],
        ["a", "b"],
    ]


def test_a_peer_is_tuned_without_the_test_questions():
    train, test = made_up_questions(200), made_up_questions(50, seed=1)
    peer, cut = tune([LinearSvm()], Split(train, test=None))
    rankings = peer.train(train)(test)
    assert mean_f1(rankings, test, cut) > 0.95 > mean_f1(rankings, test, BEST_ONLY)


def test_a_peer_gives_one_tag_where_the_history_does():
    assert tune([LinearSvm()], Split(made_up_questions(100, most_tags=1), None))[1] == BEST_ONLY
