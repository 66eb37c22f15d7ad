import json

import torch

from made import cve, match, nvd


def test_trained_links_reach_infer_for_any_node(load, loom, cli):
    torch.set_num_threads(1)
    lines = ["anvil", "bellows", "chisel", "drill"]
    flaws = [
        cve(
            f"CVE-2030-{1000 + n}",
            *(match(f"a:acme:{lines[n % 4]}_{edition}") for edition in ("server", "client")[: 1 + (n > 0)]),
            cwes=[f"CWE-{79 + n % 3}"],
            text=f"Overflow number {n % 3} in Acme {lines[n % 4]}.",
        )
        for n in range(120)
    ]
    load(nvd(*flaws))
    assert "train links" in loom.infer("acme:anvil_client")[0].notes[0]
    status, out, _ = cli("train", "links", "--format", "json")
    assert (status, json.loads(out)["method"]) == (0, "fused")
    product, flaw = loom.infer(["acme:anvil_client", "CVE-2030-1000"], top=3)
    assert (product.links[0].head, product.links[0].relation) == ("CVE-2030-1000", "affects")
    assert "similar_to" in {link.relation for link in flaw.links}
