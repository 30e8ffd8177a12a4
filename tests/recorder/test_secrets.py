import shlex

import pytest

from memgrowth.recorder.secrets import mask_command

TOKEN = "a1B2" * 9


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("train --token={} --lr 1", "'abc def'"),
        ("train --hf-token {} --lr 1", "abc"),
        ("train --db-pass {} --lr 1", "-abc"),
        ("train db.password={} lr=1", "abc"),
        ("train ++hub.token={} lr=1", "'a b'"),
        ("train WANDB.API_KEY {} TRAIN.LR 1", "abc"),
        ("train hf_{} --lr 1", TOKEN),
        ("train --openai sk-{} --lr 1", f"proj-{TOKEN}"),
        ("train --notify https://hooks.slack.com/{}", "services/T0/B0/abc"),
        ("env DB_PASSWORD={} train", "'a b&c'"),
        ("env MYSQL_PWD={} train", "abc"),
        ("srun --export=ALL,HF_TOKEN={} train", "abc"),
        ("train postgres://me:{}@db/x", "p@ss"),
        ("train postgres://me@corp.com:{}@db/x", "abc"),
        ("train s3://id:{}@bucket/x", "ab/c+d"),
        ("git clone https://{}@host/x", TOKEN),
        ("train 'https://data/x?token={}&page=2'", "abc"),
        ("train 'https://data/x?page=2&sig={}'", "abc%3D"),
        ("train 'https://data/x?X-Amz-Signature={}&page=2'", "abc"),
        ("train 'Server=db;Pwd={}'", "abc"),
        ("""train '{"api_key" : {}, "lr": 1}'""", '"abc"'),
        ("sh -c 'HF_TOKEN={} train --lr 1'", "abc"),
        ("sh -c 'train --password {} --lr 1'", '"a b"'),
        ("sh -c 'train --password {} --lr 1'", r"a\ b"),
        (r"""sh -c 'train "{\"api_key\": {}}"'""", r"\"abc\""),
        ("""python -c "os.environ['HF_TOKEN'] = {}; train()" """, "'abc'"),
        ("curl -H 'Authorization: Bearer {}' host", "abc"),
        ("curl -H 'Authorization: token {}' host", "abc"),
        ("curl -s -u me:{} host", "abc"),
        ("mysql -P3306 -p{} db", "abc"),
        ("sshpass -p {} ssh -p 22 host", "abc"),
        ("wandb login {}", "abc"),
    ],
)
def test_a_secret_is_masked_and_the_rest_is_kept(line, secret):
    command, masked = (shlex.split(line.replace("{}", each)) for each in (secret, "***"))
    assert mask_command(command) == masked


@pytest.mark.parametrize(
    "line",
    [
        "",
        "train --tokenizer gpt2 --max-tokens=64 --monkey 1 --bypass yes http://host:80/a@b",
        "train --use_auth_token --no-auth -v --password '' --prompt 'Basic sums'",
        "docker run -u 1000:1000 -p 80:80 hf_image sk-learn hf://datasets/a@main",
    ],
)
def test_ordinary_arguments_are_kept(line):
    assert mask_command(shlex.split(line)) == shlex.split(line)
