"""The real kubeadm of each config version accepts what `generate installer` writes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import LAB, lab

SAMPLES = Path(LAB).parents[2] / "testdata/installers"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "release"), [("v1beta1", "1.17.5"), ("v1beta2", "1.21.2"), ("v1beta3", "1.25.3"), ("v1beta4", "1.31.4")]
)
def test_kubeadm_accepts_the_rewritten_config(version, release, tmp_path):
    config = Path(shutil.copy(SAMPLES / f"kubeadm-{version}.before", tmp_path))
    subprocess.run([os.environ["CCMCTL"], "generate", "installer", "--from", config, "--write"], check=True)

    def complaints():
        result = lab("kubeadm", release, "config", "migrate", "--old-config", config, check=False)
        return result.returncode != 0 or "unmarshal" in result.stderr, result.stderr

    assert not complaints()[0], complaints()[1]
    config.write_text(config.read_text().replace("extraArgs", "extraFlags"))
    assert complaints()[0]
