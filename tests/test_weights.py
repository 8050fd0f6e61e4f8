import json
import shutil
from itertools import product

import pytest
import safetensors.torch

from covertlink.shared.codecs.grid import GridCodec
from covertlink.shared.detectors.registry import BUILT_IN_KINDS as KINDS
from covertlink.shared.detectors.trained import DetectorShelf
from covertlink.shared.errors import InputError
from covertlink.shared.schemes.keys import Key
from covertlink.shared.schemes.registry import SCHEMES
from covertlink.shared.schemes.semcovert.networks import CovertNetworks
from covertlink.shared.weights.store import SHIPPED, Weights, save
from support import header_for


def test_shipped_weights_have_full_cards_and_fit_the_budget():
    for path in SHIPPED.rglob("*.safetensors"):
        card = Weights(path.parent).card(path.stem)
        assert card.data and card.scores and card.command.startswith("covertlink train")
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.*")) < 40e6
    assert sum(path.stat().st_size for path in (SHIPPED / "detectors").rglob("*.*")) < 4e6


@pytest.mark.parametrize("scheme", SCHEMES.built_in)
def test_every_detector_ships_valid_for_the_shipped_sender(scheme):
    sender = SCHEMES[scheme].sender(Weights(), Key.generate())
    hashes = [sender.models(codec) for codec in SCHEMES[scheme].codecs if codec != "wan"]
    cards = [card for card in DetectorShelf().cards() if card.scheme == scheme]
    assert {card.name for card in cards} >= set(KINDS)
    for card, snr_db, models in product(cards, (-5, 25), hashes):
        header = header_for(scheme, (320, 240), snr_db if scheme == "keyed" else None)
        assert card.objection(header, snr_db, models, "awgn") is None
    assert not any(card.demonstration for card in cards)


def test_damaged_or_incomplete_weights_never_load(tmp_path):
    shutil.copy(SHIPPED / "grid.safetensors", tmp_path)
    with pytest.raises(InputError, match="needs both"):
        GridCodec.load(Weights(tmp_path))

    state = safetensors.torch.load_file(SHIPPED / "grid.safetensors")
    del state["spread"]
    save(tmp_path, "grid", state, Weights().card("grid"))
    with pytest.raises(InputError, match="spread"):
        GridCodec.load(Weights(tmp_path))

    shutil.copy(SHIPPED / "grid.json", tmp_path)
    with pytest.raises(InputError, match="hash"):
        GridCodec.load(Weights(tmp_path))

    card = json.loads((SHIPPED / "grid.json").read_text())
    (tmp_path / "grid.json").write_text(json.dumps(card | {"format_version": 2}))
    with pytest.raises(InputError, match="format_version"):
        GridCodec.load(Weights(tmp_path))


def test_a_hider_refuses_a_codec_that_it_was_not_trained_with(tmp_path):
    state = safetensors.torch.load_file(SHIPPED / "semcovert-public.safetensors")
    state["spread"] *= 2
    save(tmp_path, "semcovert-public", state, Weights().card("semcovert-public"))
    with pytest.raises(InputError, match="trained with other"):
        CovertNetworks.load(Weights(tmp_path), "grid")
