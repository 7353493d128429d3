# A merge patch for Argo CD's ConfigMap argocd-cm. docs/operating.md has the command.
data:
  resource.customizations.health.tunelet.dev_Experiment: |
    local status = obj.status or {}
    local byPhase = { Succeeded = "Healthy", Failed = "Degraded", Suspended = "Suspended" }
    -- These stalls are waits for something that is expected to come.
    local waits = { Queued = true, Unschedulable = true, QuotaExceeded = true, SourceNotReady = true }

    local function describe(it)
      if it.message == nil or it.message == "" then return it.reason end
      return it.reason .. ": " .. it.message
    end

    -- After an edit that cannot be applied, only the conditions have the new generation.
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Stalled" and condition.status == "True"
          and condition.observedGeneration == obj.metadata.generation then
        return { status = waits[condition.reason] and "Progressing" or "Degraded", message = describe(condition) }
      end
    end
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the Tunelet operator" }
    end
    return { status = byPhase[status.phase] or "Progressing", message = describe(status) or status.phase }
