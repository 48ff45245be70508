"""Keys of a Batch pool that an API version newer than the shapes may know."""

from __future__ import annotations

from twinpool.model.findings import WARNING, Finding
from twinpool.model.names import key_form

# What Batch added after the API version that the shapes describe, by the key of the object that holds it
NEWER_FIELDS = {
    "": {"vmskuprofile"},
    "virtualmachineconfiguration": {"hardwareprofile", "placement", "resiliencypolicy"},
    "datadisks": {"manageddisk"},
    "manageddisk": {"diskencryptionset"},
    "diskencryptionconfiguration": {"customermanagedkey"},
    "securityprofile": {"proxyagentsettings"},
    "publicipaddressconfiguration": {"ipfamilies", "iptags"},
    "taskschedulingpolicy": {"jobdefaultorder"},
}
_NEWER = "If a newer API version has it, it may stay, and is not checked."


def allowing_newer(finding: Finding) -> Finding:
    if finding.rule != "unknown-field":
        return finding
    owner, key = ["", *(key_form(step) for step in finding.path if isinstance(step, str))][-2:]
    if key in NEWER_FIELDS.get(owner, ()):
        return finding._replace(severity=WARNING, fix=_NEWER)
    return finding._replace(fix=f"{finding.fix} {_NEWER}") if finding.severity == WARNING else finding
