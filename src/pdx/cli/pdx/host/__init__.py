"""See and check the other machines that runs can live on."""
