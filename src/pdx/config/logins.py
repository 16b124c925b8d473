"""The variables that move a login away from its usual place under the home."""

import os
from collections.abc import Iterator, Mapping

from pdx.config.harnesses import gather

# Each with the file or folder, under the home, that it takes the place of.
MOVED_BY = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_CACHE_HOME": ".cache",
    "GH_CONFIG_DIR": ".config/gh",
    "GLAB_CONFIG_DIR": ".config/glab-cli",
    "AWS_SHARED_CREDENTIALS_FILE": ".aws/credentials",
    "AWS_CONFIG_FILE": ".aws/config",
    "AWS_WEB_IDENTITY_TOKEN_FILE": ".aws/token",
    "BOTO_CONFIG": ".boto",
    "AZURE_CONFIG_DIR": ".azure",
    "CLOUDSDK_CONFIG": ".config/gcloud",
    "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json",
    "OCI_CLI_CONFIG_FILE": ".oci/config",
    "DATABRICKS_CONFIG_FILE": ".databrickscfg",
    "KUBECONFIG": ".kube/config",
    "DOCKER_CONFIG": ".docker",
    "REGISTRY_AUTH_FILE": ".docker/config.json",
    "TF_CLI_CONFIG_FILE": ".terraform.d/credentials.tfrc.json",
    "RCLONE_CONFIG": ".config/rclone/rclone.conf",
    "GNUPGHOME": ".gnupg",
    "PASSWORD_STORE_DIR": ".password-store",
    "OP_CONFIG_DIR": ".config/op",
    "SOPS_AGE_KEY_FILE": ".config/sops/age/keys.txt",
    "NETRC": ".netrc",
    "PGPASSFILE": ".pgpass",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "npm_config_userconfig": ".npmrc",
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "COMPOSER_HOME": ".composer",
    "HF_HOME": ".cache/huggingface",
    "HF_TOKEN_PATH": ".cache/huggingface/token",
    "HISTFILE": ".bash_history",
    **dict(gather(lambda each: each.files.moved_by)),
}


def moved(env: Mapping[str, str], home: str, root: str) -> Iterator[tuple[str, str]]:
    """Each place that a variable names, and the usual place that it stands for."""
    for name, usual in MOVED_BY.items():
        value = env.get(name, "")
        for spelling in value.split(os.pathsep) if name == "KUBECONFIG" else [value]:
            # /dev/null is how people turn such a file off.
            if spelling and spelling != os.devnull:
                path = home + spelling[1:] if spelling.partition("/")[0] == "~" else spelling
                yield os.path.join(root, path), f"{home}/{usual}"
