import preflight


def test_the_assets_pass_lint(toy, project_root):
    toy.edit('"full"', '"mr-github"', toy.parser).edit("TIER=full", "TIER=T1", toy.workflow)
    result = toy("lint", "--json", project_root / "skills/ci-test-system/assets")
    assert (result.json["problems"], result.json["files"]) == ([], 3)


def test_the_model_config_passes_preflight(project_root, megatron_source, capsys):
    config = project_root / "skills/ci-test-system/assets/model_config.yaml"
    assert preflight.main(["--megatron", str(megatron_source), "--gpus", "8", str(config)]) == 0
    assert "TP 2, PP 2" in capsys.readouterr().out
