"""Small CSAF documents about made-up products."""

import pytest

import made

ACME = {"category": "vendor", "name": "Acme PSIRT", "namespace": "https://acme.example"}
RED_HAT = {"category": "vendor", "name": "Red Hat Product Security", "namespace": "https://www.redhat.com"}


class Csaf:
    flaw = "CVE-2031-1001"

    def document(self, tree, status, *, id="ACME-SA-1", publisher=ACME, age=5, header=None, **vulnerability):
        tracking = {"id": id, "initial_release_date": "2024-03-01T08:00:00Z", "version": "1"}
        tracking["current_release_date"] = made.days_ago(age) + "Z"
        document = {"csaf_version": "2.0", "title": "A flaw in a relay", "publisher": publisher, "tracking": tracking}
        return {
            "document": document | (header or {}),
            "product_tree": tree,
            "vulnerabilities": [{"cve": self.flaw, "product_status": status} | vulnerability],
        }

    def leaf(self, category, name, id=None, **helper):
        product = {"product_id": id or name, "name": name, "product_identification_helper": helper}
        return {"category": category, "name": name, "product": product}

    def tree(self, name, *versions, vendor="Acme", **helper):
        """Each version's text is also its product id."""
        leaves = [self.leaf("product_version_range", version, **helper) for version in versions]
        product = {"category": "product_name", "name": name, "branches": leaves}
        return {"branches": [{"category": "vendor", "name": vendor, "branches": [product]}]}

    def advisory(self, name, versions, remedy="", **helper):
        remedies = [{"category": "vendor_fix", "details": remedy, "product_ids": [versions]}]
        return self.document(self.tree(name, versions, **helper), {"known_affected": [versions]}, remediations=remedies)

    def vex(self, *statements, publisher=RED_HAT):
        """Each statement is a status, a component's purl or bare name, and the tail of its product's CPE."""
        leaves, relationships, status = [], [], {}
        for state, part, product in statements:
            leaves.append(self.leaf("product_name", "A product", product, cpe=f"cpe:/a:redhat:{product}"))
            leaves.append(self.leaf("product_version", part, **({"purl": part} if part.startswith("pkg:") else {})))
            id = f"{product}:{part}"
            relationships.append(
                {
                    "category": "default_component_of",
                    "full_product_name": {"name": id, "product_id": id},
                    "product_reference": part,
                    "relates_to_product_reference": product,
                }
            )
            status.setdefault(state, []).append(id)
        tree = {"branches": [{"category": "vendor", "name": "Red Hat", "branches": leaves}]}
        flags = [{"label": "vulnerable_code_not_present", "product_ids": status.get("known_not_affected", [])}]
        return self.document(
            tree | {"relationships": relationships}, status, id=self.flaw, publisher=publisher, flags=flags
        )


@pytest.fixture(scope="session")
def csaf():
    return Csaf()
