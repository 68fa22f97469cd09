{
  const [enabled, level, line, reset] = ['enabled', 'level', 'line', 'reset'].map((id) => document.getElementById(id));
  const { local } = chrome.storage;

  async function renderSettings() {
    const currentSettings = await settings.load();
    enabled.checked = currentSettings.enabled;
    level.value = currentSettings.level;
    line.value = currentSettings[currentSettings.level];
  }

  enabled.addEventListener('change', () => local.set({ enabled: enabled.checked }));
  level.addEventListener('change', () => local.set({ level: level.value }).then(renderSettings));
  line.addEventListener('input', () => local.set({ [level.value]: line.value }));
  reset.addEventListener('click', () => local.remove(level.value).then(renderSettings));
  renderSettings();
}
