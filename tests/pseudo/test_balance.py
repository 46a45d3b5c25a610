import pytest
import torch

from dist_sstal.pseudo.balance import Balance, balanced, row_gains


def gains(best, per_row, steps=10):
    """After steps of four rows, in each of which the classes reach these best scores."""
    balance = Balance(40, torch.tensor(per_row))
    for _ in range(steps):
        balance.gather(torch.tensor([best, [0.0] * len(best)]).expand(4, -1, -1))
    return balance.gains().tolist()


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


def test_steering_favours_the_class_with_the_lower_threshold_up_to_a_limit():
    balance = Balance(8, torch.tensor([1, 1, 0.01]))
    balance.gather(torch.full((8, 1, 3), 0.5))
    thresholds = torch.tensor([0.8, 0.2, 0.1])  # twice and half their geometric mean
    balance.steer(thresholds)
    assert balance.gains().tolist() == pytest.approx([2**-0.03, 2**0.03, 1])
    for _ in range(100):
        balance.steer(thresholds)
    assert balance.gains().tolist() == pytest.approx([1 / torch.e, torch.e, 1])


def test_a_row_levels_a_class_as_far_as_rows_usually_hold_it():
    scores = torch.tensor([[[0.8, 0.2, 0.2, 0.01], [0.1, 0.1, 0.1, 0.01]]])
    gains = row_gains(scores, torch.tensor([1, 0.75, 0.5, 1]))
    assert gains.flatten().tolist() == pytest.approx([0.5, 2**0.5, 1, 0.4 / 0.15])
