import pytest
import torch

from dist_sstal.pseudo.balance import Balance, balanced


def gains(best, per_row, steps=10):
    """After steps of four rows, in each of which the classes reach these best scores."""
    balance = Balance(40, len(best))
    for _ in range(steps):
        balance.gather(torch.tensor([best, [0.0] * len(best)]).expand(4, -1, -1))
    return balance.gains(torch.tensor(per_row)).tolist()


def test_classes_are_put_on_the_scale_of_their_mean():
    assert gains([0.8, 0.2], [1.0, 1.0]) == pytest.approx([0.5 / 0.8, 0.5 / 0.2])
    assert gains([0.9, 0.9, 0.03], [1.0, 1.0, 1.0])[2] == 4


def test_a_class_too_rare_to_have_shown_itself_is_left_alone():
    assert gains([0.8, 0.4, 0.02], [1.0, 1.0, 0.05]) == pytest.approx([0.75, 1.5, 1])
    assert gains([0.8, 0.2], [0.5, 0.5], steps=1) == [1, 1]


def test_a_weak_class_wins_its_span_but_noise_is_not_raised():
    scores = torch.tensor([[0.4, 0.3], [0.08, 0.05]])
    expected = torch.tensor([[0.2, 0.9], [0.04, 0.05]])
    torch.testing.assert_close(balanced(scores, torch.tensor([0.5, 3]), floor=0.1), expected)
