import assert from 'node:assert/strict';
import { test } from 'node:test';
import { getPrintedFileThreshold } from './printed-file.ts';

const CASES = [
  ['docker exec app cat /srv/main.py', Infinity],
  ['ssh host tail -n 20 deploy.sh', Infinity],
  ['bash -lc cat main.go', Infinity],
  ['for f in a.ts b.ts; do cat "$f"; done', Infinity],
  ['git blame src/a.rs', Infinity],
  ['cat files.lst', 16 * 1024],
  ['less Procfile', 16 * 1024],
  ['kubectl exec api -- cat /etc/nginx/nginx.conf', 16 * 1024],
  ['curl -s https://git.example.test/shop/src/Pricing.hs?ref=main', Infinity],
  ['python3 -c "print(open(\'app/main.py\').read())"', Infinity],
  ["grep -n '' src/a.ts", Infinity],
  ['unzip -p sources.jar shop/Cart.java', Infinity],
  ['cat .github/CODEOWNERS', 16 * 1024],
  ['ssh host cat /etc/hosts', 16 * 1024],
  ['git show HEAD:LICENSE', 16 * 1024],
  ['git --no-pager show main:conf/routes', 16 * 1024],
  ['while read l; do echo "$l"; done < run.sh', Infinity],
  ['python -c "sys.stdout.write(open(\'a.py\').read())"', Infinity],
  ['awk 1 backends.map', 16 * 1024],
  ["grep -v '^#' /etc/ssh/sshd_config", 16 * 1024],
  ['tac routes', 16 * 1024],
  ['echo "$(<routes)"', 16 * 1024],
  ['jq . package.json', 16 * 1024],
  ['cat app.log notes.txt', 16 * 1024],
  ['curl https://docs.rs/index.php', 0],
  ['git log --oneline | sort | cat', 0],
  ['type Order struct', 0],
  ['tail -n 500 /var/log/syslog', 0],
  ['zcat app.log.1.gz', 0],
  ['cat ~/.claude/projects/-shop/5d1c/tool-results/b842cda9x.txt', 0],
  ['cat app.log', 0],
  ['cat EXPORT.CSV', 0],
  ['pytest tests/a.py | tail -50', 0],
  ['find . -type f -name "*.py"', 0],
  ['rg --type ts foo src/a.ts', 0],
  ['tell me more about Node.js', 0],
];

for (const [command, expected] of CASES) {
  test(`the verbatim threshold of \`${command}\` is ${expected}`, () => {
    assert.equal(getPrintedFileThreshold(command), expected);
  });
}
