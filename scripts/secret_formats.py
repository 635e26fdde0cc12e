"""Formats of made-up secrets, and the texts that they stand in. Lengths and alphabets are approximate."""

# In a format, <a36> stands for 36 characters of alphabet "a". In a surrounding, § stands for the secret.
KEYS = [
    *("ghp_<a36>", "gho_<a36>", "github_pat_<a22>_<a59>", "glpat-<u20>", "AKIA<U16>", "AIza<u35>", "hf_<a34>"),
    *("sk-ant-api03-<u93>AA", "sk-proj-<u74>T3BlbkFJ<u74>", "sk-or-v1-<h64>", "sk_live_<a24>", "whsec_<a32>"),
    *("xoxb-<d12>-<d13>-<a24>", "npm_<a36>", "pypi-AgEIcHlwaS5vcmc<u70>", "SG.<u22>.<u43>", "gsk_<a52>"),
    *("dop_v1_<h64>", "shpat_<h32>", "hvs.<u95>", "eyJ<a33>.eyJ<a60>.<u43>", "lin_api_<a40>", "dapi<h32>"),
]
ANYWHERE = [
    *("§", "export VALUE=§\r\n", 'client = Client("§")', "I tried §. It failed", "Use §, then retry", "(§)"),
    *("values:\n  - §\n", "https://api.test/v1?k=§&page=2", "run `§` now", "<v>§</v>", "値は§です"),
]
LABELLED = [
    ("<p16>", ["DB_PASSWORD=§\r\nPORT=5432", "db:\n  password: §\n", 'password = "§"', "psql --password § -h db"]),
    ("<a14>", ["postgres://app:§@db.internal/app", "mysql -u root -p§ shop", "curl -u bob:§ https://api.test"]),
    ("<b40>", ["aws_secret_access_key = §\n", '{"SecretAccessKey": "§"}']),
    ("<a40>", ["Authorization: Bearer §\r\n", "curl -H 'X-Api-Key: §' api.test", "GET /v1?access_token=§&n=1"]),
    ("<h32>", ["api_key: §\n", "const apiKey = '§';", "SERVICE_TOKEN=§"]),
    ("<b30>==", ["Authorization: Basic §", '{"auths": {"r.test": {"auth": "§"}}}']),
    ("<b64>\n<b64>\n<b22>==", ["-----BEGIN {0}-----\n§\n-----END {0}-----\n".format("RSA PRIVATE KEY")]),
]
FIRST_SET = [(form, ANYWHERE) for form in KEYS] + LABELLED

# Written after the redactor was finished.
SECOND_KEYS = [
    *("xai-<a80>", "pplx-<a48>", "nvapi-<u64>", "dp.pt.<a43>", "PMAK-<h24>-<h34>", "rubygems_<h48>", "pul-<h40>"),
    *("glsa_<a32>_<h8>", "dckr_pat_<u27>", "ntn_<d11><a35>", "sq0atp-<u22>", "tskey-auth-<a12>-<a32>", "sbp_<h40>"),
    *("lsv2_pt_<h32>_<h10>", "figd_<u40>", "tvly-<a32>"),
]
SECOND_SURROUNDINGS = [
    *("| staging | § | active |", "+\tconnect('§')\r\n", "  41\t§\n  42\tdone", "\x1b[32m§\x1b[0m", "id,value\n7,§\n"),
    *("Is **§** still valid?", "error: rejected “§”", "echo §>out.txt", "GET /hooks/§/events", "[§]: expired"),
]
SECOND_LABELLED = [
    (
        "<p18>",
        [
            "Server=db;User Id=sa;Password=§;Encrypt=true",
            "spring.datasource.password=§\n",
            "<password>§</password>",
        ],
    ),
    ("<a12>", ["machine git.test login bob password §\n", "redis://:§@cache:6379/0", "docker run -e PGPASSWORD=§ pg"]),
    ("<b86>==", ["AccountName=logs;AccountKey=§;EndpointSuffix=core.windows.net"]),
    ("<h8>-<h4>-<h4>-<h4>-<h12>", ["//registry.test/:_authToken=§\n", "$env:HEROKU_API_KEY = '§'"]),
    ("<h64>", ["https://files.test/a?X-Amz-Expires=60&X-Amz-Signature=§", "ENV SECRET_KEY_BASE §\n"]),
    ("<p20>", ["define('DB_PASSWORD', '§');", "- name: SMTP_PASSWORD\n  value: §\n", "password: >-\n  §\nport: 25"]),
    ("<a32>", ["Set-Cookie: sessionid=§; HttpOnly", 'headers.put("X-Auth-Token", "§");', 'os.getenv("API_KEY", "§")']),
    ("<b43>=", ["[Interface]\nPrivateKey = §\n", "kind: Secret\ndata:\n  jwt-secret: §\n"]),
    ("<a24>", ["https://hooks.slack.com/services/T0{0}/B0{0}/§".format("4KD82MQ1Z")]),
    ("<b70>\n<b70>\n<b18>", ["-----BEGIN {0}-----\n§\n-----END {0}-----".format("OPENSSH PRIVATE KEY")]),
]
SECOND_SET = [(form, SECOND_SURROUNDINGS) for form in SECOND_KEYS] + SECOND_LABELLED

# Written after the misses of the second set were fixed.
THIRD_KEYS = [
    *("sntryu_<h64>", "bkua_<h40>", "pscale_tkn_<u43>", "ATATT3<u186>", "NRAK-<U27>", "fw_<a24>", "csk-<l48>"),
    *("rnd_<a28>", "re_<a8>_<a24>", "phx_<a47>", "cio<a32>", "CCIPAT_<a22>_<h40>", "pcsk_<a6>_<a63>"),
]
THIRD_SURROUNDINGS = ["> §\n> thanks", "ARGS=(--with §)", "{:value=>'§'}", "INFO using=§ ok=1", "§\r\n", "@ §?"]
THIRD_LABELLED = [
    ("<p16>", ["[client]\npassword = §\n", "mongodb+srv://u:§@c0.test/db", "helm install --set db.password=§ app"]),
    ("<a28>", ["PRIVATE-TOKEN: §", "grant_type=refresh&client_secret=§", 'let token: &str = "§";', "vault login §"]),
    ("<h40>", ['<add key="ApiKey" value="§" />', "My API key is §, can you check?", "gh secret set TOKEN -b §"]),
]
THIRD_SET = [(form, THIRD_SURROUNDINGS) for form in THIRD_KEYS] + THIRD_LABELLED

# The last two were model-written without sight of the redactor, each after the misses before it were fixed.
FOURTH_KEYS = [
    *("GOCSPX-<u28>", "ya29.a0<u160>", "<a3>8Q~<u34>", "<a52>JQQJ99BCACYeBjFXJ3w3AAABACOG<a4>", "<d10>:AA<u33>"),
    *("MT<a24>.G<u5>.<u38>", "xapp-1-A0<U9>-<d13>-<h64>", "r8_<a37>", "<h32>-us14", "xkeysib-<h64>-<a16>"),
    *("pat<a14>.<h64>", "pat-na1-<h8>-<h4>-<h4>-<h4>-<h12>", "<a14>.atlasv1.<a67>", "nfp_<a36>", "HRKU-AA<u58>"),
    *("AKCp8<a68>", "sqp_<h40>", "AGE-SECRET-KEY-1<U58>", "fc-<h32>", "apify_api_<a36>", "napi_<l64>"),
    *("dt0c01.<U24>.<U64>", "sl.<u138>", "pdl_live_apikey_<l26>_<a22>_<a3>", "llx-<a48>"),
]
FOURTH_SURROUNDINGS = [
    "the old one stopped working this morning, can you try again with §? should be fine now",
    "2025-03-11T09:14:07Z WARN sync.worker upstream rejected § (status=401, attempt=3)",
    '@@ -8,3 +8,3 @@ def connect():\n-    c = Client(load())\n+    c = Client("§")\n     return c\n',
    "| env | value | added |\n|---|---|---|\n| staging | `§` | 2025-01-20 |\n",
    "const pool = [\n  '§',\n].map((v) => makeClient(v));\n",
    "id,service,value,active\n14,nightly-import,§,true\n",
    "$ pbpaste\n§\n$ cd ../deploy\n",
    '{"ok":true,"items":[{"id":41,"note":"moved from the old box:\\n§\\nremove after Friday"}]}',
]
FOURTH_LABELLED = [
    (
        "<p16>",
        [
            'services:\n  db:\n    image: postgres:16\n    environment:\n      POSTGRES_PASSWORD: "§"\n',
            "spring.datasource.username=orders\nspring.datasource.password=§\n",
            "define( 'DB_USER', 'blog' );\ndefine( 'DB_PASSWORD', '§' );\n",
        ],
    ),
    (
        "<a20>",
        [
            "DATABASE_URL=postgresql://app:§@db.internal.test:5432/app?sslmode=require",
            "mysqldump -h db.shop.test -u backup -p§ shop > shop.sql",
            "machine files.corp.test\n  login deploy\n  password §\n",
        ],
    ),
    (
        "<h32>",
        [
            "curl -s -H 'X-Api-Key: §' https://api.metrics.test/v1/series",
            "GET https://api.weather.test/v2/forecast?city=oslo&apikey=§&units=metric 200 84ms",
            'cfg := client.Config{\n\tBaseURL:   "https://api.sms.test",\n\tAuthToken: "§",\n}\n',
        ],
    ),
    (
        "<u43>",
        [
            "> GET /v1/me HTTP/1.1\n> Host: api.portal.test\n> Authorization: Bearer §\n> Accept: */*\n",
            '{"client_id": "billing-web", "client_secret": "§", "grant_type": "client_credentials"}',
            "const sessionSecret = process.env.SESSION_SECRET || '§';",
        ],
    ),
    (
        "<p14>",
        [
            "CREATE ROLE reporting WITH LOGIN PASSWORD '§';",
            "<server>\n  <id>releases</id>\n  <username>ci</username>\n  <password>§</password>\n</server>\n",
            'smtp = smtplib.SMTP_SSL("mail.corp.test")\nsmtp.login("alerts@corp.test", "§")\n',
        ],
    ),
    (
        "<b43>=",
        [
            "[Interface]\nAddress = 10.8.0.2/24\nPrivateKey = §\n",
            "kubectl create secret generic web --from-literal=signing-key='§' -n prod",
            "Endpoint=sb://bus.corp.test/;SharedAccessKeyName=sender;SharedAccessKey=§",
        ],
    ),
    (
        "<l24>",
        [
            "port 6379\nrequirepass §\nappendonly yes\n",
            'private static final String WEBHOOK_SECRET = "§";',
            "- name: ADMIN_TOKEN\n  value: §\n- name: LOG_LEVEL\n  value: info\n",
        ],
    ),
    (
        "<p12>",
        [
            "I reset the staging admin account, the password is § if you need to log in",
            "curl -u 'admin:§' https://search.corp.test:9200/_cluster/health",
            '"Default": "Server=sql.corp.test;Database=Crm;User Id=sa;Password=§;Encrypt=True"',
        ],
    ),
]
FOURTH_SET = [(form, FOURTH_SURROUNDINGS) for form in FOURTH_KEYS] + FOURTH_LABELLED

FIFTH_KEYS = [
    *("ghs_<a36>", "glrt-<u20>", "xoxp-<d13>-<d13>-<d13>-<h32>", "rk_live_51<a97>", "sk-ant-oat01-<u93>AA"),
    *("sk-svcacct-<u74>T3BlbkFJ<u74>", "1//0g<u17>CgYIARAAGBASNwF-L9Ir<u66>", "ABSKQmVkcm9ja0FQSUtleS<b109>="),
    *("sb_secret_<u22>_<u8>", "sntrys_eyJpYXQiOj<a117>=_<b43>", "glc_eyJvIjoi<a118>==", "shpss_<h32>"),
    *("ops_eyJzaWduSW5BZGRyZXNzIjoi<a600>", "FlyV1 fm2_lJPECAAAAAAA<b420>", "EAA<a195>ZDZD"),
    *("<a52>JQQJ99BFACAAAAAAAAAAAAASAZDO<a4>", "jina_<h32><u28>", "sk_<h48>"),
    *("sk-lf-<h8>-<h4>-4<h3>-a<h3>-<h12>", "e2b_<h40>", "AVNS_<u19>", "vercel_blob_rw_<a16>_<a30>"),
]
FIFTH_SURROUNDINGS = [
    "ok I made a new one, try § and tell me if the deploy still fails",
    "2025-03-11T09:42:17.204Z WARN worker-3 upstream rejected § (status=403, attempt=2/5)",
    '@@ -12,3 +12,3 @@ def connect():\n-    client = Client(load())\n+    client = Client("§")\n     return client\n',
    "| env | value | added |\n|---|---|---|\n| staging | `§` | 2025-01-14 |\n",
    'var pool = []string{\n\t"§",\n}\n',
    "$ history | tail -2\n  811  echo '§' | pbcopy\n  812  make deploy\n",
    "id,team,value,active\n17,billing,§,true\n",
    '{"level":"debug","stdout":"reading input\\n§\\ndone\\n","exit":0}',
]
FIFTH_LABELLED = [
    (
        "<p16>",
        [
            'services:\n  db:\n    image: postgres:16\n    environment:\n      POSTGRES_PASSWORD: "§"\n',
            "mysql -h db.shop.test -u app -p'§' orders",
            'Connection c = DriverManager.getConnection("jdbc:mysql://db.shop.test/orders", "app", "§");',
        ],
    ),
    (
        "<a24>",
        [
            "DATABASE_URL=postgresql://app:§@pg.internal.test:5432/app?sslmode=require",
            "redis-cli -h cache.internal.test -a § ping",
            "machine git.corp.test\n  login deploy\n  password §\n",
        ],
    ),
    (
        "<h32>",
        [
            "curl -H 'X-Api-Key: §' https://api.metrics.test/v1/series",
            "GET https://api.weather.test/v2/forecast?city=oslo&apikey=§&units=metric 200",
            "$config['auth_token'] = '§';",
        ],
    ),
    (
        "<u43>",
        [
            "> GET /v1/me HTTP/1.1\n> Host: api.portal.test\n> Authorization: Bearer §\n",
            '{"token_type": "bearer", "expires_in": 3600, "refresh_token": "§"}',
            'const CLIENT_SECRET: &str = "§";',
        ],
    ),
    (
        "<p20>",
        [
            "<server>\n  <id>releases</id>\n  <username>ci</username>\n  <password>§</password>\n</server>",
            '"Default": "Server=sql.corp.test;Database=Crm;User Id=svc_crm;Password=§;Encrypt=True"',
            'smtp = smtplib.SMTP_SSL("mail.corp.test")\nsmtp.login("alerts@corp.test", "§")\n',
        ],
    ),
    (
        "<b43>=",
        [
            "[Interface]\nAddress = 10.8.0.2/24\nPrivateKey = §\n",
            "env:\n  - name: SESSION_SECRET\n    value: §\n",
            "const signingSecret = process.env.SIGNING_SECRET || '§';",
        ],
    ),
    (
        "<l12>",
        [
            "spring.datasource.username=inventory\nspring.datasource.password=§\n",
            "CREATE ROLE reporting WITH LOGIN PASSWORD '§';",
            "curl -u admin:§ https://search.internal.test:9200/_cluster/health",
        ],
    ),
    (
        "<h64>",
        [
            "production:\n  secret_key_base: §\n",
            'cfg := webhook.Config{Addr: ":8080", HMACSecret: []byte("§")}',
            "k3s agent --server https://control.cluster.test:6443 --token §",
        ],
    ),
]
FIFTH_SET = [(form, FIFTH_SURROUNDINGS) for form in FIFTH_KEYS] + FIFTH_LABELLED

SETS = {"first": FIRST_SET, "second": SECOND_SET, "third": THIRD_SET, "fourth": FOURTH_SET, "fifth": FIFTH_SET}
