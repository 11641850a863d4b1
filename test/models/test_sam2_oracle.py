"""Our SAM 2.1 against the one in transformers, on the published weights."""

import pytest
import torch
import toy_scene
from safetensors.torch import load_file

from multimodal_tracker.core.choices import Sampling
from multimodal_tracker.models.bases.sam2.decoder import Label
from multimodal_tracker.models.building import build_network
from multimodal_tracker.models.registry import MODELS
from multimodal_tracker.models.weights import published_weights
from multimodal_tracker.runtime.cropping import resized
from multimodal_tracker.tracking.appearance import Appearance

transformers = pytest.importorskip("transformers", minversion="5.0")


def assert_equal(ours, theirs):
    torch.testing.assert_close(ours.flatten(), theirs.flatten().float(), atol=1e-3, rtol=0)


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.inference_mode():
        yield


@pytest.fixture(scope="module", params=["fast", "accurate"])
def pair(request):
    spec = MODELS[request.param]
    weights, side = published_weights(spec), spec.search_size
    config = transformers.Sam2VideoConfig(
        image_size=side, memory_attention_rope_feat_sizes=[side // 16] * 2
    )
    config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // stride] * 2 for stride in (4, 8, 16)]
    oracle = transformers.Sam2VideoModel(config).eval()
    oracle.load_state_dict(load_file(weights.path))
    return spec, build_network(spec, weights), oracle


def crop_of(index, spec):
    return resized(toy_scene.frame(index).rgb, spec.search_size, torch.device("cpu"))


def on_the_crop(pixels):
    return torch.tensor(pixels) / torch.tensor([toy_scene.WIDTH, toy_scene.HEIGHT])


def test_a_clicked_target_is_followed_as_the_oracle_follows_it(pair):
    spec, ours, oracle = pair
    click = on_the_crop(toy_scene.true_box(0).center)
    session = transformers.Sam2VideoInferenceSession(dtype=torch.float32)
    # The oracle takes pixel indices and adds half a pixel.
    points = {
        "point_coords": (click * spec.search_size - 0.5).view(1, 1, 1, 2),
        "point_labels": torch.ones(1, 1, 1, dtype=torch.int32),
    }
    session.add_point_inputs(session.obj_id_to_idx(1), 0, points)
    session.obj_with_new_inputs = [1]
    blank = ours.blank_step(spec, 1)
    clicked = blank.guidance._replace(
        points=click.expand(1, 3, 2),
        labels=torch.tensor([[Label.CLICK, Label.PADDING, Label.UNUSED]]),
    )

    appearance = None
    for index in range(4):
        crop = crop_of(index, spec)
        if appearance is None:
            estimate = ours(blank._replace(crop=crop, guidance=clicked))
        else:
            estimate = ours(blank._replace(crop=crop, memory=appearance.recall()))
            appearance.advance()
        answer = oracle(session, frame=ours.normalised(crop))
        outputs = session.output_dict_per_obj[0]
        stored = {**outputs["cond_frame_outputs"], **outputs["non_cond_frame_outputs"]}[index]

        assert (estimate.mask > 0).any()
        assert_equal(estimate.mask, answer.pred_masks)
        assert_equal(estimate.presence, answer.object_score_logits)
        assert_equal(estimate.pointer, stored["object_pointer"])
        # The oracle rounds what it stores to bfloat16; give it our template to go on with.
        template = estimate.template.transpose(0, 1)
        torch.testing.assert_close(
            template, stored["maskmem_features"].float(), atol=1e-3, rtol=5e-3
        )
        stored["maskmem_features"] = template
        if appearance is None:
            appearance = Appearance(spec, Sampling.UNIFORM, estimate, score=1.0)
        else:
            appearance.remember(estimate, score=1.0)


def test_each_module_equals_the_oracles_on_a_box(pair):
    spec, ours, oracle = pair
    pixels = ours.normalised(crop_of(0, spec))
    by4, by8, by16 = ours.encoder(pixels)
    their4, their8, their16 = oracle.vision_encoder(pixels).fpn_hidden_states
    decoder = oracle.mask_decoder
    details = [decoder.conv_s0(their4), decoder.conv_s1(their8)]
    fine8, fine4 = ours.details(by8, by4)
    for level, theirs in zip((fine4, fine8, by16), (*details, their16), strict=True):
        assert_equal(level.permute(0, 3, 1, 2), theirs)

    left, top, right, bottom = toy_scene.true_box(0).corners
    corners = on_the_crop([[(left, top), (right, bottom), (0, 0)]])
    labels = torch.tensor([[Label.TOP_LEFT, Label.BOTTOM_RIGHT, Label.PADDING]])
    candidates = ours.decoder(by16.flatten(1, 2), fine8, fine4, corners, labels)
    box = (corners[:, :2] * spec.search_size - 0.5).view(1, 1, 4)
    sparse, dense = oracle.prompt_encoder(None, None, box, None)
    decoder.dynamic_multimask_via_stability = False
    for several, part in (False, slice(0, 1)), (True, slice(1, None)):
        masks, quality, _, presence = decoder(
            their16,
            oracle.get_image_wide_positional_embeddings(),
            sparse,
            dense,
            several,
            details,
        )
        assert_equal(candidates.masks[:, part], masks)
        assert_equal(candidates.quality[:, part], quality)
        assert_equal(candidates.presence, presence)

    mask = torch.rand(1, 1, *pixels.shape[2:], generator=torch.Generator().manual_seed(0))
    template, _ = oracle.memory_encoder(their16, 20 * mask - 10)
    assert_equal(ours.memory_encoder(by16, mask), template.flatten(2).transpose(1, 2))
